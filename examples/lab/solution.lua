-- Up a binomial tree to rank 0, and down again.
local sum, step = math.random(1000), 1
while step < size and rank % (2 * step) == 0 do
  if rank + step < size then sum = sum + mpi.recv(rank + step, params.size).value end
  step = 2 * step
end
if rank > 0 then
  mpi.send(rank - step, params.size, { value = sum })
  sum = mpi.recv(rank - step, params.size).value
end
while step > 1 do
  step = step // 2
  if rank + step < size then mpi.send(rank + step, params.size, { value = sum }) end
end
print(sum)
