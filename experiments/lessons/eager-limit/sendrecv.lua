local peer = 1 - rank
mpi.sendrecv(peer, params.size, peer, params.size)
