-- Each rank of the first half sends 64 MiB to one of the second.
local half, bytes = size // 2, 64 << 20
if rank < half then
  mpi.send(rank + half, bytes)
else
  mpi.recv(rank - half, bytes)
end
