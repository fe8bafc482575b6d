#!lua flags=allow-oom
-- Signs a worker on. One that finds no live worker decides whether a new pass begins.
for _, worker in ipairs(args.dead) do bury(worker) end
bury_the_silent()
call('ZREM', workers, args.worker)
local others = call('ZCARD', workers)
local pending = (call('HGET', state, 'pending') or 0) + (call('HGET', state, 'leased') or 0)
local begin = call('HEXISTS', state, 'pass') == 0

if args.starting then call('HDEL', state, 'halt') end
if args.starting and others == 0 then
  call('UNLINK', prefix .. 'dead', prefix .. 'robots', prefix .. 'delays', prefix .. 'ranks')
  call('DEL', lane_key('*', args.machine))
  for _, host in ipairs(call('ZRANGEBYSCORE', due, now + 1, '+inf', 'LIMIT', 0, 1000)) do
    call('ZADD', due, now, host)  -- their lanes decide, perhaps under other settings
  end
  local over = args.rerun == 'always' or (args.rerun == 'when finished' and pending == 0)
  begin = begin or over
end

if begin then
  for shard = 0, (call('HGET', state, 'bloom_shards') or 0) - 1 do
    call('UNLINK', prefix .. 'bloom:' .. shard)
  end
  for _, name in ipairs(call('SMEMBERS', prefix .. 'notes')) do
    call('UNLINK', prefix .. 'notes:' .. name)
  end
  call('UNLINK', prefix .. 'seen', prefix .. 'spent', prefix .. 'notes')
  call('HDEL', state, 'ready', 'bloom_bits', 'bloom_hashes', 'bloom_shards')
  call('HSET', state, 'pass', args.pass)
  for name, value in pairs(args.bloom) do call('HSET', state, 'bloom_' .. name, value) end
end

call('ZADD', workers, now + args.lease_ms, args.worker)
return cjson.encode({
  others = others, pending = pending, pass_id = call('HGET', state, 'pass'),
  ready = call('HGET', state, 'ready') == '1'})
