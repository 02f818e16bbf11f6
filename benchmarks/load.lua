-- Posts the lines of one file in turn, and writes the id of each answer to another.
local requests, sent, ids = {}, 0, nil

function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, nil, body)
  end
  ids = io.open(args[2], "w")
  ids:setvbuf("line")
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function response(status, headers)
  ids:write(status, " ", headers["x-request-id"] or "-", "\n")
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format(
    '{"rate": %f, "p99_ms": %f, "failed": %d}',
    summary.requests / summary.duration * 1e6,
    latency:percentile(99) / 1000,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout
  ))
end
