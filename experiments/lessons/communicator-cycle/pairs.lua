-- Pair i holds ranks i and i + 1.
local right, left = rank, (rank - 1) % size
local pair = {}
for i = 0, size - 1 do
  pair[i] = mpi.comm_split((i == right or i == left) and 0 or nil)
end

if params.order == "global" then
  pair[math.min(left, right)]:allreduce(8)
  pair[math.max(left, right)]:allreduce(8)
elseif params.order == "nonblocking" then
  mpi.waitall({ pair[right]:iallreduce(8), pair[left]:iallreduce(8) })
else
  pair[right]:allreduce(8)
  pair[left]:allreduce(8)
end
