#!lua
-- Marks pages as seen and queues the new ones, in one step. Refused when Redis is out of memory.
-- ARGV[3]: a 12-byte digest per page. ARGV[4]: an entry per page, a line each.
-- args.runs: {count, host, priority, first, force, distance, rank} for each run of like pages; with
-- no host, they are only marked. `first` is false, or how many waiting pages stay before them.
-- Returns the number queued, then the pages that found no room.
local room = args.cap > 0 and args.cap - (call('HGET', state, 'pending') or 0) or math.huge
local result, index, next_entry = {0}, 0, string.gmatch(ARGV[4], '[^\n]+')

-- A page that was seen counts as new if this way to it is shorter.
local function is_new(digest, distance)
  local new = unseen(digest)
  if not distance then return new end
  if new or distance < (tonumber(call('HGET', prefix .. 'distances', digest)) or 0) then
    call('HSET', prefix .. 'distances', digest, distance)
    return true
  end
end

-- Moves up to `most` entries from behind the first `count` of a list to its head.
local function overtake(key, count, most)
  local old = call('LRANGE', key, count, count + most - 1)
  if #old == 0 then return end
  local new = call('LPOP', key, count)
  call('LPOP', key, #old)
  for _, entries in ipairs({new, old}) do
    for index = #entries, 1, -1 do call('LPUSH', key, entries[index]) end
  end
end

for _, run in ipairs(args.runs) do
  local count, host, priority, first, force, distance, rank = unpack(run)
  local entries = {}
  if rank ~= 0 then call('HSET', prefix .. 'ranks', host, rank) end
  for _ = 1, count do
    local digest, entry = string.sub(ARGV[3], index * 12 + 1, index * 12 + 12), next_entry()
    if not host then
      unseen(digest)
    elseif result[1] >= room and not force then
      if unseen(digest, true) then result[#result + 1] = index end
    elseif is_new(digest, distance) or force then
      entries[#entries + 1], result[1] = entry, result[1] + 1
    end
    index = index + 1
  end
  if #entries > 0 then
    push(host, priority, entries, first)
    if first and first > 0 then overtake(queue(host, priority), #entries, first) end
  end
end
call('HINCRBY', state, 'pending', result[1])
return result
