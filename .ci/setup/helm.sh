from_conda kubernetes-helm helm
