local left, right = (rank - 1) % size, (rank + 1) % size
local sum = math.random(1000)
local passed = sum
for step = 1, size - 1 do
  mpi.send(right, params.size, { value = passed })
  passed = mpi.recv(left, params.size).value
  sum = sum + passed
end
print(sum)
