#!lua flags=allow-oom
-- Picks due hosts in turn, paces them, and leases a page from each.
if call('HGET', state, 'ready') ~= '1' then return '{"unready":true}' end
call('ZADD', workers, now + args.lease_ms, args.worker)
local forgot = has_forgotten()
call('HSET', prefix .. 'turns', args.worker, args.next_turn)

local PROXIES_TRIED, FATAL_DEATHS = 32, 5
local turn = tonumber(call('HGET', state, 'turn')) or 0
local proxies = call('LLEN', args.pool)
local pooled = args.pooled or proxies > 0
local any_deaths = call('EXISTS', prefix .. 'deaths') == 1
local taken, popped = {}, 0

-- Higher priority first, then hosts that gave items, then whoever has waited longest.
local function make_ready(host)
  local rank = 2 * (call('HGET', prefix .. 'ranks', host) or 0)
    + call('SISMEMBER', prefix .. 'fruitful', host)
  turn = turn + 1
  call('ZADD', ready, string.format('%.0f', turn - rank * 2 ^ 42), host)
end

local function gap_ms(host) return args.gaps_ms[host] or args.gap_ms end

local ways_out = {}
local function way_out(proxy)
  ways_out[proxy] = ways_out[proxy] or load_lane('*', proxy == '' and args.machine or proxy)
  return ways_out[proxy]
end

local function free_at(host, lane, proxy)
  local at = math.max(lane.resume, gap_ms(host) > 0 and lane.next or 0, way_out(proxy).resume)
  if lane.prober and lane.probe_ends > now then return math.max(at, now + 250) end
  return at
end

-- A lane to `host` that is free now, with its key and proxy; else nil and when to look again.
local function free_lane(host)
  if not pooled then
    local lane, key = load_lane(host, '')
    local at = free_at(host, lane, '')
    if at <= now then return lane, key, '' end
    -- This machine's network may be down while the others' is not.
    return nil, way_out('').resume > now and -1 or at
  end
  local soonest = now + (proxies > PROXIES_TRIED and 20 or 250)
  for _ = 1, math.min(proxies, PROXIES_TRIED) do
    local proxy = call('LINDEX', args.pool, call('HINCRBY', prefix .. 'cursors', host, 1) % proxies)
    local lane, key = load_lane(host, proxy)
    local at = free_at(host, lane, proxy)
    if at <= now then return lane, key, proxy end
    soonest = math.min(soonest, at)
  end
  return nil, soonest
end

local function pop(host, priority)
  call('LPOP', queue(host, priority))
  if call('LLEN', queue(host, priority)) == 0 then call('ZREM', priorities(host), priority) end
  popped = popped + 1
end

local function grant(lease, reply)
  reply.id, reply.entry = args.next_id + #taken, lease.entry
  call('HSET', leases(args.worker), reply.id, cjson.encode(lease))
  taken[#taken + 1] = reply
end

-- How the page ends without a fetch, if it does; or 'wait' if pages in flight will decide that.
local function verdict(host, entry, deaths)
  local dead = call('HGET', prefix .. 'dead', host)
  if dead then return 'failed', dead end
  -- Where no page has worked yet, the page is not shown to be the cause.
  if deaths >= FATAL_DEATHS and call('HEXISTS', prefix .. 'canaries', host) == 1 then
    return 'failed', 'every worker that took it died'
  end
  local waiting
  for _, budget in ipairs(budgets(entry)) do
    local name, limit, reason = unpack(budget)
    local spent, open = call('HGET', prefix .. 'spent', name) or 0, call('HGET', prefix .. 'open', name) or 0
    if spent + open >= limit then
      if tonumber(open) == 0 then return 'skipped', reason end
      waiting = 'wait'
    end
  end
  return waiting
end

-- A guess must not hide a real link to its URL, so it is dropped if one has turned up meanwhile.
local function claimed_digest(entry)
  local hex = string.match(string.sub(entry, -40), ',"claim":"(%x+)"}]$')
  return hex and string.gsub(hex, '..', function(byte) return string.char(tonumber(byte, 16)) end)
end

-- Leases one page of `host` if it can. Returns when the host is next due, or -1 for "not by me".
local function serve(host)
  local first, second = unpack(call('ZRANGE', priorities(host), 0, 1))
  local lease = {host = host, priority = first, entry = call('LINDEX', queue(host, first), 0)}
  local lane, key, proxy = free_lane(host)
  if lane and lane.doubt and tonumber(first) == SUSPECT and second then
    lease.priority, lease.entry = second, call('LINDEX', queue(host, second), 0)
  end
  local claim = claimed_digest(lease.entry)
  if claim and not unseen(claim, true) then
    pop(host, lease.priority)
    return now
  end
  local deaths = any_deaths and tonumber(call('HGET', prefix .. 'deaths', lease.entry)) or 0
  local ending, reason = verdict(host, lease.entry, deaths)
  if not (lane or pooled or args.own[host]) and load_lane(host, '').resume > now + args.patience_ms then
    ending, reason = 'failed', 'host given up: it asks us to wait too long'
  end
  if ending == 'wait' then return now + 25 end
  if ending then
    pop(host, lease.priority)
    grant(lease, {state = ending, reason = reason})
    return now
  end
  if not lane then return key end

  if lane.doubt then
    -- Pages that worked before take turns with new ones, so a run of bad pages is no outage.
    local canary = call('HGET', prefix .. 'canaries', host)
    local its_turn = lane.strikes % 2 == 0 and (lane.strikes > 0 or lane.misses > 1)
    if canary and (its_turn or tonumber(lease.priority) == SUSPECT) then
      lease, deaths = {host = host, entry = canary, canary = true}, 0
    end
    lease.probe = proxy
    lane.prober, lane.probe_ends = args.worker .. args.next_id + #taken, now + args.probe_ms
  end
  if not lease.canary then
    pop(host, lease.priority)
    if claim then
      unseen(claim)
      lease.entry = string.gsub(lease.entry, ',"claim":"%x+"}]$', '}]')
    end
    for _, budget in ipairs(budgets(lease.entry)) do
      lease.charged = true
      call('HINCRBY', prefix .. 'open', budget[1], 1)
    end
  end
  if gap_ms(host) > 0 then
    -- Uneven gaps come in pairs that cancel out, so that the rate holds over a short time too.
    local swing = lane.swing and -lane.swing or (args.chance + #taken * 0.618) % 1 * 0.8 - 0.4
    lane.swing = not lane.swing and swing or nil
    local gap = gap_ms(host) * lane.slow * (1.02 + swing)
    -- Count from when the turn was due, or a worker's small delays would add up.
    lane.next = math.max(lane.next, now - math.min(gap / 4, 25)) + gap
    local delay = call('HGET', prefix .. 'delays', host)
    if delay then lane.next = math.max(lane.next, now + delay * (1.1 + swing / 8)) end
  end
  if gap_ms(host) > 0 or lane.doubt then save_lane(key, lane) end
  local watched = lane.doubt or lane.slow > 1 or way_out(proxy).strikes > 0 or nil
  grant(lease, {proxy = proxy, probe = lane.doubt, watched = watched, canary = lease.canary, alone = deaths >= 2})
  args.busy[host] = (args.busy[host] or 0) + 1
  return (pooled or gap_ms(host) == 0) and now or lane.next
end

for _, stored in ipairs(call('ZRANGEBYSCORE', later, '-inf', now, 'LIMIT', 0, 200)) do
  local page = cjson.decode(stored)
  call('ZREM', later, stored)
  push(page.host, page.priority, page.entry, false)
end
for _, host in ipairs(call('ZRANGEBYSCORE', due, '-inf', now, 'LIMIT', 0, 200)) do
  call('ZREM', due, host)
  make_ready(host)
end

local passed_over, more = {}, false
for attempt = 1, args.want > 0 and args.want + 200 or 0 do
  local host, score = unpack(call('ZPOPMIN', ready))
  if not host then break end
  local at = (args.busy[host] or 0) >= args.per_host and -1 or serve(host)
  if at < 0 then
    passed_over[host] = score
  elseif call('EXISTS', priorities(host)) == 1 then
    if at <= now then make_ready(host) else call('ZADD', due, math.ceil(at), host) end
  end
  if #taken >= args.want or (#taken > 0 and taken[#taken].alone) then break end
  more = attempt == args.want + 200 and next(passed_over) == nil
end
for host, score in pairs(passed_over) do call('ZADD', ready, score, host) end

call('HSET', state, 'turn', turn)
local wait = more and 0 or 1000
for _, key in ipairs({due, later}) do
  wait = math.min(wait, (call('ZRANGE', key, 0, 0, 'WITHSCORES')[2] or math.huge) - now)
end
return cjson.encode({
  now = now, forgot = forgot, leases = taken, wait_ms = wait, pooled = pooled,
  pending = call('HINCRBY', state, 'pending', -popped),
  leased = call('HINCRBY', state, 'leased', #taken),
  pass_id = call('HGET', state, 'pass'),
  halt = call('HGET', state, 'halt') or nil})
