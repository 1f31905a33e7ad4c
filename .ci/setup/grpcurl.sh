from_conda grpcurl grpcurl
