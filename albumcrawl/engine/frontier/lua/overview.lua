#!lua flags=no-writes
-- Counts, live workers, and the pauses that hold this crawl up.
local pending, leased = unpack(call('HMGET', state, 'pending', 'leased'))
local found = {now = now, pending = tonumber(pending) or 0, leased = 0, workers = {}, pauses = {}}
found.ready = call('HGET', state, 'ready') == '1'
found.quota = 0  -- the workers' together, or false if one of them has no limit
for _, worker in ipairs(call('ZRANGEBYSCORE', workers, '(' .. now, '+inf')) do
  if not args.dead[worker] then
    found.workers[worker] = tonumber(call('HGET', prefix .. 'rates', worker)) or 0
    local quota = tonumber(call('HGET', prefix .. 'quotas', worker))
    found.quota = found.quota and quota and found.quota + quota or false
    found.leased = found.leased + call('HLEN', leases(worker))
  end
end
found.pending = found.pending + (tonumber(leased) or 0) - found.leased

for _, key in ipairs(call('ZRANGEBYSCORE', PAUSED, '(' .. now, '+inf', 'LIMIT', 0, 1000)) do
  local host, stored = string.match(key, '^albumcrawl:lane:([^|]*)|'), call('GET', key)
  local ours = host == '*' or call('EXISTS', priorities(host)) == 1 or call('EXISTS', later) == 1
  if stored and ours and found.pending > 0 then
    found.pauses[#found.pauses + 1] = {key = key, lane = cjson.decode(stored)}
  end
end
return cjson.encode(found)
