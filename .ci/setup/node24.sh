from_conda nodejs=24 node node24
