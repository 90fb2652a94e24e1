if rank == 1 then mpi.compute("1s") end
for call = 1, 20000 do
  mpi.gatherv(0, 1024)
  if params.barrier_every and call % params.barrier_every == 0 then mpi.barrier() end
end
