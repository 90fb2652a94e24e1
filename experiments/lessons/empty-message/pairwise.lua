-- A pairwise Alltoallv in which rank 2 has nothing for rank 1.
local function count(from, to)
  return (from == 2 and to == 1) and 0 or 1024
end

for step = 1, size - 1 do
  local to, from = (rank + step) % size, (rank - step) % size
  local requests = {}
  if count(from, rank) > 0 or not params.omit_receives then
    requests[#requests + 1] = mpi.irecv(from, count(from, rank))
  end
  if count(rank, to) > 0 or not params.omit_sends then
    requests[#requests + 1] = mpi.isend(to, count(rank, to))
  end
  mpi.waitall(requests)
end
