if rank == 0 then
  mpi.allreduce(8)
  print("the total is ready")
end
