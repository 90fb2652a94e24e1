local peer = 1 - rank
mpi.send(peer, params.size)
mpi.recv(peer, params.size)
