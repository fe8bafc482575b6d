#!lua flags=allow-oom
-- Picks due hosts in turn, paces them, and leases their pages.
if call('HGET', state, 'ready') ~= '1' then return {'{"unready":true}'} end
call('ZADD', workers, now + args.lease_ms, args.worker)
local forgot = has_forgotten()
call('HSET', prefix .. 'turns', args.worker, args.next_turn)

local PROXIES_TRIED, FATAL_DEATHS, NOT_BY_ME = 32, 5, -1
local turn = tonumber(call('HGET', state, 'turn')) or 0
local proxies = call('LLEN', args.pool)
local pooled = args.pooled or proxies > 0
local any_deaths = call('EXISTS', prefix .. 'deaths') == 1
local halted = {}
for _, host in ipairs(call('HKEYS', prefix .. 'halted')) do halted[host] = true end
-- The reply: a summary, then each lease's entry.
local reply, granted, stored, popped, waiting = {''}, {}, {}, 0, {}
local is_behind_a_stub = false

-- Urgent hosts first, then by priority, then those that gave items, are begun, or are oldest.
-- So of thousands of hosts, only as many are open at once as it takes to keep the workers busy.
local function make_ready(host)
  local rank = 3 * (call('HGET', prefix .. 'ranks', host) or 0)
    + call('SISMEMBER', prefix .. 'fruitful', host) + call('SISMEMBER', prefix .. 'begun', host)
    + (call('ZSCORE', priorities(host), URGENT) and 1000 or 0)
  turn = turn + 1
  call('ZADD', ready, string.format('%.0f', turn - rank * 2 ^ 42), host)
end

local ways_out = {}
local function free_at(lane, proxy, pace)
  ways_out[proxy] = ways_out[proxy] or way_out(proxy)
  local at = math.max(lane.resume, pace and next_turn(lane, pace) or 0, ways_out[proxy].resume)
  if lane.prober and lane.probe_ends > now then return math.max(at, now + 250) end
  return at
end

-- A lane to `host` that is free now, with its key and proxy; else nil and when to look again.
local function free_lane(host, pace)
  if not pooled then
    local lane, key = load_lane(host, '')
    local at = free_at(lane, '', pace)
    if at <= now then return lane, key, '' end
    -- This machine's network may be down while the others' is not.
    return nil, ways_out[''].resume > now and NOT_BY_ME or at
  end
  local soonest = now + (proxies > PROXIES_TRIED and 20 or 250)
  for _ = 1, math.min(proxies, PROXIES_TRIED) do
    local proxy = call('LINDEX', args.pool, call('HINCRBY', prefix .. 'cursors', host, 1) % proxies)
    local lane, key = load_lane(host, proxy)
    local at = free_at(lane, proxy, pace)
    if at <= now then return lane, key, proxy end
    soonest = math.min(soonest, at)
  end
  return nil, soonest
end

local function grant(lease, terms)
  terms.id = args.next_id + #granted
  granted[#granted + 1], reply[#reply + 1] = terms, lease.entry
  stored[#stored + 1] = terms.id
  stored[#stored + 1] = cjson.encode(lease)
end

-- Why no page of `host` is to be fetched, if that is so. `free` is as `free_lane` gave it.
local function given_up(host, lane, free)
  if not (lane or pooled) and free > now + args.patience_ms and not args.own[host]
    and call('SISMEMBER', prefix .. 'own', host) == 0
    and load_lane(host, '').resume > now + args.patience_ms then
    return 'host given up: it asks us to wait too long'
  end
  return not args.asks_anyway and call('HGET', prefix .. 'dead', host)
end

-- How a page ends with no fetch, if it does; or 'wait' if pages in flight will decide that.
local function verdict(host, deaths, budgets)
  -- Where no page has worked yet, the page is not shown to be the cause.
  if deaths >= FATAL_DEATHS and call('SISMEMBER', prefix .. 'answered', host) == 1 then
    return 'failed', 'every worker that took it died'
  end
  local wait
  for _, budget in ipairs(budgets) do
    local name, limit, reason = unpack(budget)
    local spent = call('HGET', prefix .. 'spent', name) or 0
    local open = tonumber(call('HGET', prefix .. 'open', name)) or 0
    if spent + open >= limit then
      if open == 0 then return 'skipped', reason end
      wait = 'wait'
    end
  end
  return wait
end

-- Leases up to `most` pages of `host`. Returns when the host is next due.
local function serve(host, most)
  if halted[host] then return now + 1000 end
  local pace = pace_of(host)
  local lane, key, proxy = free_lane(host, pace)
  local dead = given_up(host, lane, key)
  if not (lane or dead) then return key end
  local priority, second = unpack(call('ZRANGE', priorities(host), 0, 1))
  if lane and lane.doubt and tonumber(priority) == RETRY then priority = second or priority end
  local one_by_one = not dead and (pace or pooled or lane.doubt)
  local known = call('SISMEMBER', prefix .. 'answered', host) == 1 or nil
  local is_dead = args.asks_anyway and call('HEXISTS', prefix .. 'dead', host) == 1 or nil
  call('SADD', prefix .. 'begun', host)
  local used, next_due = 0, now

  for _, entry in ipairs(call('LRANGE', queue(host, priority), 0, one_by_one and 0 or most - 1)) do
    local lease, wants = {host = host, priority = priority, entry = entry}, options(entry)
    local deaths = any_deaths and tonumber(call('HGET', prefix .. 'deaths', entry)) or 0
    local ending, reason = 'failed', dead
    -- A guess that was leased before stands for its URL, so nothing may drop it now.
    local owns = wants.claim and call('HGET', prefix .. 'claims', wants.claim) == (wants.salt or '')
    if not dead then ending, reason = verdict(host, deaths, not owns and wants.budgets or NONE) end
    -- A stub's request is in its worker's memory. Once that has gone, anyone may end the stub.
    local keeper = wants.owner and string.match(wants.owner, '%S+') or args.worker
    if keeper ~= args.worker and call('ZSCORE', workers, keeper) then
      is_behind_a_stub, next_due = true, NOT_BY_ME
      break
    elseif keeper ~= args.worker then
      grant(lease, {state = 'skipped'})
    elseif wants.claim and not owns and not unseen(from_hex(wants.claim), true) then
      -- A guess, to whose URL a real link has turned up meanwhile.
    elseif ending == 'wait' then
      waiting[host], next_due = true, now + 25
      break
    elseif ending then
      grant(lease, {state = ending, reason = reason, given_up = dead and true or nil})
    else
      for _, budget in ipairs(wants.budgets or NONE) do
        lease.charged = true
        call('HINCRBY', prefix .. 'open', budget[1], 1)
      end
      if wants.claim then
        unseen(from_hex(wants.claim))
        call('HSET', prefix .. 'claims', wants.claim, wants.salt or '')
      end
      if lane.doubt then
        lease.probe = proxy
        lane.prober, lane.probe_ends = args.worker .. args.next_id + #granted, now + args.probe_ms
        call('HSET', prefix .. 'probes', lane.prober, host)
      end
      if pace then book(lane, pace, now, args.chance + #granted * 0.618) end
      if pace or lane.doubt then save_lane(key, lane) end
      if pace and not pooled then next_due = lane.next end
      grant(lease, {
        proxy = proxy ~= '' and proxy or nil, probe = lane.doubt, known = known, given_up = is_dead,
        watched = lane.doubt or lane.slow > 1 or ways_out[proxy].strikes > 0 or nil,
        deaths = deaths > 0 and deaths or nil, alone = deaths >= ALONE or nil})
      args.busy[host] = (args.busy[host] or 0) + 1
    end
    used = used + 1
    if #granted > 0 and granted[#granted].alone then break end
  end

  call('LTRIM', queue(host, priority), used, -1)
  if call('EXISTS', queue(host, priority)) == 0 then call('ZREM', priorities(host), priority) end
  popped = popped + used
  return next_due
end

if args.has_new_pace then wake_hosts(-1) end
for _, value in ipairs(call('ZRANGEBYSCORE', later, '-inf', now, 'LIMIT', 0, 200)) do
  local page = cjson.decode(value)
  call('ZREM', later, value)
  push(page.host, page.priority, {page.entry}, false)
end
for _, host in ipairs(call('ZRANGEBYSCORE', due, '-inf', now, 'LIMIT', 0, 200)) do
  call('ZREM', due, host)
  make_ready(host)
end

local passed_over, more = {}, false
for attempt = 1, args.want > 0 and args.want + 200 or 0 do
  local host, score = unpack(call('ZPOPMIN', ready))
  if not host then break end
  local share = math.ceil((args.want - #granted) / (call('ZCARD', ready) + 1))
  local room = args.per_host - (args.busy[host] or 0)
  local at = room > 0 and serve(host, math.min(share, room)) or NOT_BY_ME
  if at == NOT_BY_ME then
    passed_over[host] = score
  elseif call('EXISTS', priorities(host)) == 1 then
    if at <= now then make_ready(host) else call('ZADD', due, math.ceil(at), host) end
  end
  if #granted >= args.want or (#granted > 0 and granted[#granted].alone) then break end
  more = attempt == args.want + 200 and next(passed_over) == nil
end
for host, score in pairs(passed_over) do call('ZADD', ready, score, host) end
if #stored > 0 then call('HSET', leases(args.worker), unpack(stored)) end

-- Of the hosts that the worker waits to hear from, those with no page to give it.
local dry = {}
for _, host in ipairs(args.awaited) do
  if waiting[host] or halted[host] or call('EXISTS', priorities(host)) == 0 then
    dry[#dry + 1] = host
  end
end

-- What ails a host, if it is halted or all its lanes are in doubt.
local function sickness(host)
  local found = halted[host] and cjson.decode(call('HGET', prefix .. 'halted', host))
  for _, proxy in ipairs(found and NONE or pooled and call('LRANGE', args.pool, 0, -1) or {''}) do
    found = load_lane(host, proxy)
    if not found.doubt then return nil end
  end
  return found and {
    host = host, kind = found.kind, reason = found.reason, max_tries = found.max_tries,
    is_halted = halted[host] or false}
end

-- The sick hosts, if theirs are the only pages that are left, and only probes are in flight.
local function only_sick_hosts(leased)
  if call('HLEN', prefix .. 'probes') < leased or call('EXISTS', later) == 1 then return {} end
  local first = call('ZRANGE', due, 0, 0)[1] or call('ZRANGE', ready, 0, 0)[1]
  if first and not sickness(first) then return {} end
  local sick, named = {}, {}
  for _, hosts in ipairs({
    call('ZRANGE', due, 0, -1), call('ZRANGE', ready, 0, -1), call('HVALS', prefix .. 'probes')}) do
    for _, host in ipairs(hosts) do
      local found = named[host] or sickness(host)
      if not found then return {} end
      if not named[host] then named[host], sick[#sick + 1] = found, found end
    end
  end
  return sick
end

call('HSET', state, 'turn', turn)
local wait = more and 0 or is_behind_a_stub and 25 or 1000
for _, key in ipairs({due, later}) do
  wait = math.min(wait, (call('ZRANGE', key, 0, 0, 'WITHSCORES')[2] or math.huge) - now)
end
local leased = call('HINCRBY', state, 'leased', #granted)
local pass, began, cookies = unpack(call('HMGET', state, 'pass', 'began', 'cookies'))
reply[1] = cjson.encode({
  now = now, forgot = forgot, leases = granted, wait_ms = wait, pooled = pooled, dry = dry,
  pending = call('HINCRBY', state, 'pending', 0 - popped),
  pass_id = pass, began = tonumber(began) or now, cookies = tonumber(cookies) or 0,
  workers = call('ZCARD', workers), leased = leased, sick = only_sick_hosts(leased)})
return reply
