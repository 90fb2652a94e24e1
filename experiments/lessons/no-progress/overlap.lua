-- Each rank has a second of work, and rank 0 needs the sum before it can begin.
local request = mpi.iallreduce(4 << 20)
if rank == 0 then
  mpi.wait(request)
  print("has the sum")
  mpi.compute("1s")
else
  local done = false
  for slice = 1, 1000 do
    mpi.compute("1ms")
    if params.polls and not done then done = mpi.test(request) end
  end
  if not done then mpi.wait(request) end
end
