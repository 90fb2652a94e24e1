local cannot_read_input = rank == 0
if not cannot_read_input then
  mpi.bcast(0, 8)
end
mpi.barrier()
