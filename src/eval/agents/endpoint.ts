import type { AgentName } from '../../bench/command/agents.ts'
import { withAgentLanes } from '../../bench/command/play.ts'
import { Recorder } from '../../bench/command/recorder.ts'
import { startProxy } from '../../bench/record/proxy.ts'
import { now, type RunSummary, type Times, type Transcript, transcriptOf } from '../../bench/record/transcript.ts'
import { compile } from '../../bench/script/compile.ts'
import type { Script } from '../../bench/script/format.ts'
import type { MutableRequest } from '../../bench/script/playback.ts'
import { ModelFront } from '../../bench/script/scripted-model.ts'
import { RequestHandler } from '../../bench/server/handler.ts'
import { listenOn } from '../../bench/server/http-front.ts'
import type { Model } from '../../model/model.ts'
import { type Address, keyFix, namedModel } from '../../providers/named.ts'
import { dummyKey } from '../../secrets/environment.ts'

/** One trial's way to its model. All that passes through it ends up in the transcript. */
export interface Endpoint {
  /** For a command. */
  url: string
  /** The model that a command should ask for. A script answers to any. */
  modelId?: string
  /** What to do if the provider refuses the key. */
  keyFix?: string
  /** For our own runtime. */
  model(): Promise<Model>
  close(): Promise<void>
  transcript(summary: RunSummary): Transcript
}

export type OpenEndpoint = () => Promise<Endpoint>

/** In process, so that a dry run needs no provider's package. */
function timedModel(recorder: Recorder, front: ModelFront): Model {
  return {
    name: 'scripted',
    async *stream(request, options) {
      const times: Times = { startedAt: now() }
      const index = recorder.requests.length
      try {
        yield* front.stream(request, options?.signal)
      } finally {
        times.endedAt = now()
        recorder.times.set(recorder.requests[index] as MutableRequest, times)
      }
    },
  }
}

export async function scriptedEndpoint(script: Script, preset: AgentName | undefined): Promise<Endpoint> {
  const recorder = new Recorder(withAgentLanes(compile(script), preset))
  const [handler, front] = [new RequestHandler(recorder), new ModelFront(recorder, 'scripted')]
  const listener = await listenOn(recorder.timed(handler.handle))
  return {
    url: listener.url,
    model: async () => timedModel(recorder, front),
    close() {
      for (const part of [recorder, handler, front]) part.close()
      return listener.close()
    },
    transcript: (summary) => transcriptOf(recorder, summary, []),
  }
}

/** The proxy holds the real key, and the agent gets a dummy. */
export async function proxiedEndpoint(address: Address): Promise<Endpoint> {
  const { provider, modelId, baseURL, dialect, apiKey } = address
  const proxy = await startProxy({ upstream: baseURL, key: apiKey })
  const version = /\/v\d\w*$/.exec(baseURL)?.[0] ?? ''
  return {
    url: proxy.url,
    modelId,
    keyFix: keyFix(address),
    model: () => namedModel(`${provider}:${modelId}`, { baseURL: proxy.url + version, apiKey: dummyKey, dialect }),
    close: () => proxy.close(),
    transcript: (summary) => proxy.transcript(summary),
  }
}
