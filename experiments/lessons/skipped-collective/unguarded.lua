mpi.allreduce(8)
if rank == 0 then
  print("the total is ready")
end
