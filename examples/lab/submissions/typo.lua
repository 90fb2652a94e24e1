local sum = math.random(1000)
if rank != 0 then mpi.send(0, params.size, { value = sum }) end
