-- Ranks take tasks of random length from a counter in the window of rank 0.
--   collsim run examples/shared_counter.lua --ranks 8

local tasks, taken = params.tasks or 100, 0
local win = mpi.win_allocate(8)

win:lock_all()
while win:fetch_and_op(0, 0, "sum", 1) < tasks do
  mpi.compute(math.random(10, 100) * 1e-6)
  taken = taken + 1
end
win:unlock_all()
win:free()

print(taken .. " tasks")
