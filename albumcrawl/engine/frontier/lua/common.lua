-- Put before every script. ARGV[1] is the crawl's key prefix and ARGV[2] a JSON object.
-- docs/architecture.md lists the keys.
local call, prefix, args = redis.call, ARGV[1], cjson.decode(ARGV[2])
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local state, workers = prefix .. 'state', prefix .. 'workers'
local due, ready, later = prefix .. 'due', prefix .. 'ready', prefix .. 'later'
local PAUSED = 'albumcrawl:paused'
-- The priority of pages that are being tried again. They are never the first choice as a probe.
local RETRY = 1000000
-- The priority of pages that go before other hosts' pages too.
local URGENT = 999999
-- A page that was in flight at so many deaths is visited alone, to see whether it is their cause.
local ALONE = 3

local function priorities(host) return prefix .. 'priorities:' .. host end
local function queue(host, priority) return prefix .. 'queue:' .. host .. ':' .. priority end
local function leases(worker) return prefix .. 'leases:' .. worker end
local function inbox(worker) return prefix .. 'inbox:' .. worker end

local bloom
local function bloom_size()
  bloom = bloom or call('HMGET', state, 'bloom_bits', 'bloom_hashes', 'bloom_shards')
  return unpack(bloom)
end

-- Whether the digest was unseen. Marks it too, unless `peek`.
local function unseen(digest, peek)
  local bits, hashes, shards = bloom_size()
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

local function from_hex(hex)
  return (string.gsub(hex, '..', function(byte) return string.char(tonumber(byte, 16)) end))
end

-- A host is in `due` or `ready` exactly while it has queued pages. The caller counts the pages.
local function push(host, priority, entries, first)
  if call(first and 'LPUSH' or 'RPUSH', queue(host, priority), unpack(entries)) == #entries then
    call('ZADD', priorities(host), -priority, priority)
    local is_promoted = tonumber(priority) == URGENT and call('ZREM', ready, host) == 1
    if is_promoted or call('ZCARD', priorities(host)) == 1 then call('ZADD', due, now, host) end
  end
end

-- A page's `budgets`, `claim` and `owner`. Few pages have any, and decoding is slow.
local NONE = {}
local function options(entry)
  local function has(name) return string.find(entry, name, 1, true) end
  if not (has('"budgets"') or has('"claim"') or has('"owner"')) then return NONE end
  local parsed, page = pcall(cjson.decode, entry)
  return parsed and page[4] or NONE
end

-- A lane is one host through one proxy, for all crawls. The host '*' is the way out itself:
-- a proxy, or a machine's own network.
local function lane_key(host, route) return 'albumcrawl:lane:' .. host .. '|' .. route end

local function load_lane(host, route)
  local key = lane_key(host, route)
  local stored = call('GET', key)
  local lane = stored and cjson.decode(stored) or {
    next = 0, resume = 0, slow = 1, strikes = 0, paused_at = 0}
  return lane, key
end

local function way_out(proxy) return load_lane('*', proxy == '' and args.machine or proxy) end

local function save_lane(key, lane)
  local idle = math.max(lane.resume, lane.next, now) - now + 3600000
  call('SET', key, cjson.encode(lane), 'PX', math.ceil(idle))
end

-- What `by_domain` has for the host, or else for the nearest domain above it.
local function for_host(by_domain, host)
  local value, name = by_domain[host], string.match(host, '^[^:]*')
  while name and not value do value, name = by_domain[name], string.match(name, '%.(.+)') end
  return value
end

-- The usual gap between requests to a host, and its Crawl-delay. Nil if it has neither.
-- `steered` is the gap, if `scrapy pace` has set it.
local function pace_of(host)
  local steered = next(args.steered_ms) and for_host(args.steered_ms, host)
  local gap = steered or args.gaps_ms[host] or args.gap_ms
  local obeys_delay = steered or args.obeys_delay
  local delay = obeys_delay and tonumber(call('HGET', prefix .. 'delays', host)) or 0
  return gap + delay > 0 and {gap = gap, delay = delay, steered = steered} or nil
end

-- When the lane's next turn is. If `scrapy pace` has changed since the last, it is worked out anew.
local function next_turn(lane, pace)
  if lane.steered == pace.steered or not lane.last then return lane.next end
  return lane.last + math.max(pace.gap * lane.slow, pace.delay * 1.1)
end

-- Makes `most` hosts due, or all for -1, so that their lanes decide again.
local function wake_hosts(most)
  for _, host in ipairs(call('ZRANGEBYSCORE', due, now + 1, '+inf', 'LIMIT', 0, most)) do
    call('ZADD', due, now, host)
  end
end

-- Books a request on a lane at the time `at`. `chance` is a random number.
local function book(lane, pace, at, chance)
  -- Uneven gaps come in pairs that cancel out, so that the rate holds over a short time too.
  local swing = lane.swing and -lane.swing or (chance % 1 * 2 - 1) * args.jitter
  lane.swing = not lane.swing and swing or nil
  local gap = pace.gap * lane.slow * (1.02 + swing)
  -- Count from when the turn was due, or a worker's small delays would add up.
  lane.next = math.max(next_turn(lane, pace), at - math.min(gap / 4, 50)) + gap
  lane.next = math.max(lane.next, at + pace.delay * (1.1 + swing / 10))
  lane.last, lane.steered = now, pace.steered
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
    call('HDEL', prefix .. 'probes', worker .. id)
    local lane, key = load_lane(lease.host, lease.probe)
    if lane.prober == worker .. id then
      lane.prober = nil
      save_lane(key, lane)
      call('ZADD', due, 'XX', now, lease.host)
    end
  end
  for _, budget in ipairs(lease.charged and options(lease.entry).budgets or NONE) do
    call('HINCRBY', prefix .. 'open', budget[1], -1)
    if spent then call('HINCRBY', prefix .. 'spent', budget[1], 1) end
  end
  return lease
end

-- Gives a budget this many pages back, or all of them for 0.
local function refund(name, pages)
  if pages == 0 or call('HINCRBY', prefix .. 'spent', name, -pages) <= 0 then
    call('HDEL', prefix .. 'spent', name)
  end
end

local function requeue(lease, first)
  if not lease.priority then return end  -- format 1 also leased pages that were in no queue
  push(lease.host, lease.priority, {lease.entry}, first)
  call('HINCRBY', state, 'pending', 1)
end

-- Signs a worker off and takes back what it held. Past ALONE, only a page held alone is blamed.
local function reclaim(worker)
  local ids = call('HKEYS', leases(worker))
  table.sort(ids, function(a, b) return tonumber(a) > tonumber(b) end)  -- the oldest ends up first
  for _, id in ipairs(ids) do
    local lease = end_lease(worker, id, false)
    local deaths = tonumber(call('HGET', prefix .. 'deaths', lease.entry)) or 0
    if deaths < ALONE or #ids == 1 then call('HSET', prefix .. 'deaths', lease.entry, deaths + 1) end
    requeue(lease, deaths == 0)
  end
  for _, lines in ipairs({inbox(worker), inbox(worker) .. ':kept'}) do
    while call('LMOVE', lines, inbox(''), 'LEFT', 'RIGHT') do end
  end
  call('ZREM', workers, worker)
  call('HDEL', prefix .. 'rates', worker)
  call('HDEL', prefix .. 'quotas', worker)
  call('HDEL', prefix .. 'turns', worker)
end

local function reclaim_from_the_silent()
  local silent = call('ZRANGEBYSCORE', workers, '-inf', now)
  for _, worker in ipairs(silent) do reclaim(worker) end
  return silent
end
