local win = mpi.win_allocate(1024)
if rank == 0 then
  win:post(params.mirrored and {1} or {1, 2})
  win:wait()
elseif rank == 1 then
  win:start({0})
  win:put(0, 1024, 0)
  win:complete()
end
win:free()
