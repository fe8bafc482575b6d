#!lua flags=allow-oom
-- Signs a worker on. One that starts and finds no live worker decides whether a new pass begins.
-- So does the first to ask for the pass after args.after.
local died = reclaim_from_the_silent()
for _, worker in ipairs(args.dead) do
  if call('ZSCORE', workers, worker) then died[#died + 1] = worker end
  reclaim(worker)
end
call('ZREM', workers, args.worker)
local others = call('ZCARD', workers)
local pending = (call('HGET', state, 'pending') or 0) + (call('HGET', state, 'leased') or 0)
local pass = call('HGET', state, 'pass')
local repeating = args.after and args.after == pass
local fresh = repeating or (args.starting and others == 0)

-- Format 1 showed a seen set that had yet to be filled only by not being ready.
if pass and call('HEXISTS', state, 'ready') + call('HEXISTS', state, 'began') == 0 then
  call('HSET', state, 'blank', 1)
end
if args.starting or repeating then call('UNLINK', prefix .. 'halted') end
if fresh then
  call('UNLINK', prefix .. 'dead', prefix .. 'ranks')
  -- Only where no worker is live: one that has a file in memory would not share its delay again.
  if not repeating and now - (call('HGET', state, 'robots_since') or 0) > args.robots_ms then
    call('UNLINK', prefix .. 'robots', prefix .. 'delays')
    call('HSET', state, 'robots_since', now)
  end
  call('DEL', lane_key('*', args.machine))
  wake_hosts(1000)  -- the settings may be others now
end

local is_over = repeating or call('HEXISTS', state, 'closed') == 1
local resumes = args.rerun == 'when finished' and pending > 0 and not is_over
if not pass or (fresh and not resumes) then
  call('HSET', state, 'pass', args.pass)
  call('HDEL', state, 'ready', 'closed', 'stateful')
end
if not pass or (fresh and not resumes and args.rerun ~= 'continue') then
  for shard = 0, (call('HGET', state, 'bloom_shards') or 0) - 1 do
    call('UNLINK', prefix .. 'bloom:' .. shard)
  end
  for _, name in ipairs(call('SMEMBERS', prefix .. 'notes')) do
    call('UNLINK', prefix .. 'notes:' .. name)
  end
  for _, name in ipairs({
    'seen', 'claims', 'distances', 'spent', 'notes', 'begun', 'cookies', 'numbers'}) do
    call('UNLINK', prefix .. name)
  end
  call('HDEL', state, 'bloom_bits', 'bloom_hashes', 'bloom_shards')
  call('HSET', state, 'blank', 1)
  for name, value in pairs(args.bloom) do call('HSET', state, 'bloom_' .. name, value) end
end
if fresh and pending == 0 then call('UNLINK', prefix .. 'numbers') end
if fresh or call('HEXISTS', state, 'began') == 0 then call('HSET', state, 'began', now) end

call('ZADD', workers, now + args.lease_ms, args.worker)
return cjson.encode({
  others = others, pending = pending, pass_id = call('HGET', state, 'pass'), died = died,
  blank = call('HEXISTS', state, 'blank') == 1, now = now,
  is_ready = call('HEXISTS', state, 'ready') == 1,
  began = tonumber(call('HGET', state, 'began'))})
