-- Put before every script. ARGV[1] is the crawl's key prefix and ARGV[2] a JSON object.
-- docs/architecture.md lists the keys.
local call, prefix, args = redis.call, ARGV[1], cjson.decode(ARGV[2])
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local state, workers = prefix .. 'state', prefix .. 'workers'
local due, ready, later = prefix .. 'due', prefix .. 'ready', prefix .. 'later'
local PAUSED = 'albumcrawl:paused'
-- The priority of pages that have met trouble. They are never the first choice as a probe.
local SUSPECT = 1000000

local function priorities(host) return prefix .. 'priorities:' .. host end
local function queue(host, priority) return prefix .. 'queue:' .. host .. ':' .. priority end
local function leases(worker) return prefix .. 'leases:' .. worker end

-- Whether the digest was unseen. Marks it too, unless `peek`.
local bloom
local function unseen(digest, peek)
  bloom = bloom or call('HMGET', state, 'bloom_bits', 'bloom_hashes', 'bloom_shards')
  local bits, hashes, shards = unpack(bloom)
  if not bits then
    if peek then return call('SISMEMBER', prefix .. 'seen', digest) == 0 end
    return call('SADD', prefix .. 'seen', digest) == 1
  end
  local shard, position, stride = struct.unpack('>I4I4I4', digest)
  local key, new = prefix .. 'bloom:' .. shard % shards, false
  for i = 1, tonumber(hashes) do
    local bit = (position + i * stride + i * i) % bits
    local old = peek and call('GETBIT', key, bit) or call('SETBIT', key, bit, 1)
    new = new or old == 0
  end
  return new
end

-- A host is in `due` or `ready` exactly while it has queued pages. The caller counts the page.
local function push(host, priority, entry, first)
  if call(first and 'LPUSH' or 'RPUSH', queue(host, priority), entry) == 1 then
    call('ZADD', priorities(host), -priority, priority)
    if call('ZCARD', priorities(host)) == 1 then call('ZADD', due, now, host) end
  end
end

local function budgets(entry)
  if not string.find(entry, '"budgets"', 1, true) then return {} end
  local parsed, page = pcall(cjson.decode, entry)
  return parsed and page[4].budgets or {}
end

-- A lane is one host through one proxy, for all crawls. The host '*' is the way out itself:
-- a proxy, or a machine's own network.
local function lane_key(host, route) return 'albumcrawl:lane:' .. host .. '|' .. route end

local function load_lane(host, route)
  local key = lane_key(host, route)
  local stored = call('GET', key)
  local lane = stored and cjson.decode(stored) or {
    next = 0, resume = 0, slow = 1, strikes = 0, misses = 0, paused_at = 0, cleared_at = 0}
  return lane, key
end

local function save_lane(key, lane)
  local idle = math.max(lane.resume, lane.next, now) - now + 3600000
  call('SET', key, cjson.encode(lane), 'PX', math.ceil(idle))
end

-- Whether Redis has lost some of what this worker told it: wiped, or restarted from an older copy.
local function has_forgotten()
  return args.turn and tonumber(call('HGET', prefix .. 'turns', args.worker)) ~= args.turn
end

-- Takes a lease away and returns it. `spent` says whether its budgets paid for a fetch.
local function end_lease(worker, id, spent)
  local stored = call('HGET', leases(worker), id)
  if not stored then return nil end
  local lease = cjson.decode(stored)
  call('HDEL', leases(worker), id)
  call('HINCRBY', state, 'leased', -1)
  if lease.probe then
    local lane, key = load_lane(lease.host, lease.probe)
    if lane.prober == worker .. id then
      lane.prober = nil
      save_lane(key, lane)
      call('ZADD', due, 'XX', now, lease.host)
    end
  end
  for _, budget in ipairs(lease.charged and budgets(lease.entry) or {}) do
    call('HINCRBY', prefix .. 'open', budget[1], -1)
    if spent then call('HINCRBY', prefix .. 'spent', budget[1], 1) end
  end
  return lease
end

local function requeue(lease, first)
  if lease.canary then return end
  push(lease.host, lease.priority, lease.entry, first)
  call('HINCRBY', state, 'pending', 1)
end

-- Returns a dead worker's pages. Only a page that died alone is blamed for the death.
local function bury(worker)
  local ids = call('HKEYS', leases(worker))
  for _, id in ipairs(ids) do
    local lease = end_lease(worker, id, false)
    local deaths = tonumber(call('HGET', prefix .. 'deaths', lease.entry)) or 0
    if not lease.canary and (deaths < 2 or #ids == 1) then
      call('HSET', prefix .. 'deaths', lease.entry, deaths + 1)
    end
    requeue(lease, deaths == 0)
  end
  call('ZREM', workers, worker)
  call('HDEL', prefix .. 'rates', worker)
  call('HDEL', prefix .. 'turns', worker)
end

local function bury_the_silent()
  for _, worker in ipairs(call('ZRANGEBYSCORE', workers, '-inf', now)) do bury(worker) end
end
