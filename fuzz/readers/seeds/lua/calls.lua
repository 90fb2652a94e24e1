mpi.errors_return()
local half = mpi.comm_split(rank % 2, -rank)
local requests = { half:isend(1 - half.rank, "1KiB", { tag = 3 }), half:irecv(mpi.ANY_SOURCE, 1024, { tag = 3 }) }
mpi.waitany(requests)
while not mpi.testall(requests) do mpi.compute("1us") end
mpi.wait(mpi.iallreduce(16, { in_place = true, element = 4, commutative = false }))
mpi.gatherv(1, { 0, 8, 16, 24 })
mpi.alltoallv(8, { [0] = 8, 8, 8, 8 })
mpi.comm_dup():free()
mpi.iprobe(0)
mpi.report_time(mpi.wtime() + mpi.seconds("1ms") + mpi.node(1))
