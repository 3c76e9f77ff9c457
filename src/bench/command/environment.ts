import type { Environment } from '../../secrets/environment.ts'

/** What a program needs in order to start, and to write text properly. */
const basicName = /^(PATH|LANG|LC_\w+|TZ|TERM|NO_COLOR|SHELL|USER|LOGNAME|SYSTEMROOT|COMSPEC|PATHEXT)$/i
const loopback = ['127.0.0.1', 'localhost']

/** Programs disagree on which spelling wins, so both get the same list. */
export function proxyExceptions(env: Environment): Environment {
  const given = `${env.no_proxy ?? ''},${env.NO_PROXY ?? ''}`.split(/[\s,]+/).filter(Boolean)
  // "*" counts only when it stands alone.
  const list = given.includes('*') ? '*' : [...new Set([...given, ...loopback])].join(',')
  return { NO_PROXY: list, no_proxy: list }
}

/** For somebody else's program, which gets nothing that could lead it to the user's configuration. */
export function basicsOf(env: Environment): Environment {
  const entries = Object.entries(env).filter(([name]) => basicName.test(name))
  return { ...Object.fromEntries(entries), ...proxyExceptions({}) }
}

/** Points OpenTelemetry's SDKs at `url`. The user's own endpoints would win over it, and their headers hold keys. */
export function exportingTo(url: string, env: Environment): Environment {
  const kept = Object.entries(env).filter(([name]) => !/^OTEL_(EXPORTER_OTLP_|SDK_DISABLED$)/i.test(name))
  return {
    ...Object.fromEntries(kept),
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
    // Every language's SDK has this one. Python's raises on http/json.
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf',
    OTEL_TRACES_EXPORTER: 'otlp',
    OTEL_LOGS_EXPORTER: 'otlp',
    OTEL_METRICS_EXPORTER: 'none',
  }
}
