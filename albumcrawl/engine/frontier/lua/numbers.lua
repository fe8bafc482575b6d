#!lua flags=allow-oom
-- Numbers the items of a pass that share a name, so that those which differ get different keys.
-- args.claims: {name, number, content, source} for each item. It gets the number that it asks for,
-- unless another has it. The same content, or the same source once more, gets the same number.
local key = prefix .. 'numbers'
local is_over = call('HGET', state, 'pass') ~= args.pass
if is_over then key = key .. ':' .. args.pass end

local function number_for(name, number, content, source)
  local mark = content .. source
  call('HSETNX', key, name .. number, mark)
  local holder = call('HGET', key, name .. number)
  if holder:sub(1, #content) == content or holder:sub(#content + 1) == source then return number end
  local by_content, by_source = name .. '=' .. content, name .. '@' .. source
  local known = call('HGET', key, by_content) or call('HGET', key, by_source)
  if known then return tonumber(known) end
  repeat number = call('HINCRBY', key, name, 1) until call('HSETNX', key, name .. number, mark) == 1
  call('HSET', key, by_content, number, by_source, number)
  return number
end

local numbers = {}
for index, claim in ipairs(args.claims) do numbers[index] = number_for(unpack(claim)) end
if is_over then call('EXPIRE', key, 600) end
return numbers
