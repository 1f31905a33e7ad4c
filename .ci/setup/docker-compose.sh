from_conda docker-compose docker-compose
