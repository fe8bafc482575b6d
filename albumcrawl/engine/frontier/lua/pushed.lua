#!lua flags=allow-oom
-- Moves lines from the list, set or sorted set args.key to the worker's inbox, where they stay
-- until their pages are queued. Lines that dead workers held come first. Returns the inbox.
local mine, kind = inbox(args.worker), call('TYPE', args.key).ok
while call('LMOVE', inbox(''), mine, 'LEFT', 'RIGHT') do end
local lines = {}
if kind == 'list' then
  lines = call('LPOP', args.key, args.most)
elseif kind == 'set' then
  lines = call('SPOP', args.key, args.most)
elseif kind == 'zset' then
  for index, value in ipairs(call('ZPOPMAX', args.key, args.most)) do
    if index % 2 == 1 then lines[#lines + 1] = value end
  end
end
if #lines > 0 then call('RPUSH', mine, unpack(lines)) end

-- As hex, since the lines may be in any encoding.
local found = call('LRANGE', mine, 0, -1)
for index, line in ipairs(found) do
  found[index] = string.gsub(line, '.', function(byte) return string.format('%02x', byte:byte()) end)
end
return found
