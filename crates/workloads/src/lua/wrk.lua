-- The part of the `wrk` table that is written in Lua. It is given the rest, and returns what the engine calls.
local wrk, modules, spare_stdout = ...
local pairs, tostring = pairs, tostring
local out = require("string.buffer").new()

local function is_in_chunks(body)
  local at = 1
  while true do
    local size, start = body:match("^(%x+)[^\r\n]*\r\n()", at)
    if not size then return false end
    size = tonumber(size, 16)
    if size == 0 then return body:sub(-4) == "\r\n\r\n" end
    if start + size > #body or body:sub(start + size, start + size + 1) ~= "\r\n" then return false end
    at = start + size + 2
  end
end

-- wrk never makes chunks, so its scripts write their own. A body from the command line has none yet.
local function in_chunks(body)
  if is_in_chunks(body) then return body end
  return (body == "" and "" or ("%x\r\n"):format(#body) .. body .. "\r\n") .. "0\r\n\r\n"
end

function wrk.format(method, path, headers, body)
  headers, body = headers or wrk.headers, body or wrk.body
  out:reset():put(method or wrk.method, " ", path or wrk.path, " HTTP/1.1\r\n")
  local has_host, is_chunked = false, false
  for name, value in pairs(headers) do
    name = tostring(name)
    local known = (#name == 4 or #name == 14 or #name == 17) and name:lower()
    -- A script that adds "host" beside the usual "Host" means to replace it.
    local is_replaced = name == "Host" and headers.host ~= nil
    if known ~= "content-length" and not is_replaced then
      out:put(name, ": ", tostring(value), "\r\n")
      has_host = has_host or known == "host"
      is_chunked = is_chunked or (known == "transfer-encoding" and tostring(value):lower():find("chunked%s*$"))
    end
  end
  if not has_host then
    out:put("Host: ", tostring(wrk.headers.host or wrk.headers.Host or wrk.authority), "\r\n")
  end
  if is_chunked then
    body = in_chunks(tostring(body or ""))
  elseif body then
    body = tostring(body)
    out:put("Content-Length: ", #body, "\r\n")
  end
  return out:put("\r\n", body or ""):tostring()
end

_G.wrk, package.loaded.wrk = wrk, wrk

-- Debian's modules, as its wrk finds them.
package.path = package.path .. ";/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua"
local machine = ({ x64 = "x86_64", arm64 = "aarch64" })[jit.arch] or jit.arch
package.cpath = package.cpath .. ";/usr/lib/" .. machine .. "-linux-gnu/lua/5.1/?.so;/usr/lib/lua/5.1/?.so"

-- Ours come last, so that a module of the same name beside the script or in the system is preferred.
table.insert(package.loaders, function(name)
  return modules[name] and function() return modules[name] end
end)

local function ignore() end
local function with_settings(codec)
  for setting in ("encode_sparse_array encode_max_depth decode_max_depth encode_keep_buffer"):gmatch("%S+") do
    codec[setting] = ignore
  end
  function codec.new() return codec end
  return codec
end
local function safely(convert)
  return function(value)
    local worked, result = pcall(convert, value)
    if worked then return result end
    return nil, (tostring(result):gsub("^runtime error: ", ""):gsub("\nstack traceback:.*", ""))
  end
end
local cjson = with_settings(modules.cjson)
modules["cjson.safe"] = with_settings { null = cjson.null, encode = safely(cjson.encode), decode = safely(cjson.decode) }

local stdout = io.stdout
if spare_stdout then
  io.output(io.stderr)
  io.stdout = io.stderr
  function print(...)
    local words = { ... }
    for index = 1, select("#", ...) do words[index] = tostring(words[index]) end
    io.stderr:write(table.concat(words, "\t") .. "\n")
  end
end

-- Each hook is looked up when it is called, since a script may replace it as it goes.
return {
  init = function(args)
    local has_host = false
    for name in pairs(wrk.headers) do has_host = has_host or tostring(name):lower() == "host" end
    if not has_host then wrk.headers.Host = wrk.authority end
    if type(init) == "function" then init(args) end
    local fixed = wrk.format()
    function wrk.request() return fixed end
  end,
  request = function() return (request or wrk.request)() end,
  response = function(...) if response then response(...) end end,
  delay = function() return delay and tonumber((delay())) or 0 end,
  flush = function() stdout:flush() end,
}
