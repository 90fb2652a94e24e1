local left, right = (rank - 1) % size, (rank + 1) % size
local sum = math.random(1000)
local passed = sum
for step = 1, size - 1 do
  passed = mpi.sendrecv(right, params.size, left, params.size, { value = passed }).value
  sum = sum + passed
end
print(sum)
