print(mpi.allreduce(params.size, { value = math.random(1000) }).value)
