-- Barriers as Chapel's runtime makes them: the id is the first letter of the label.
local labels = { "begin tasks", "move data", "stop polling", "exit" }

local function barrier(label)
  local id = string.byte(params.initial or label)
  mpi.barrier_notify(id)
  while not mpi.barrier_try(id) do end
end

for round = 1, 5 do
  for place, label in ipairs(labels) do
    mpi.compute("20us")
    local skips = rank == params.skipper and round == 3 and place == 2
    if not skips then barrier(label) end
  end
end
