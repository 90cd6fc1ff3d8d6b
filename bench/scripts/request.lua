-- Builds each request anew, with a path and a header of its own.
local counter = 0

function request()
  counter = counter + 1
  wrk.headers["X-Counter"] = counter
  return wrk.format(nil, "/item/" .. counter)
end
