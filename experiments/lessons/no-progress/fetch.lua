-- Each rank has a second of work, and rank 0 needs 8 bytes from rank 1 before it can begin.
local win = mpi.win_allocate(8)
if rank == 0 then
  win:lock(1, "shared")
  win:get(1, 8, 0)
  win:unlock(1)
  print("has the 8 bytes")
  mpi.compute("1s")
else
  for slice = 1, 1000 do
    mpi.compute("1ms")
    if params.polls then mpi.iprobe(0) end
  end
end
win:free()
