// node interop/postgres/measure.ts faults|takeover|turns, after "npm run build". docs/figures.md has the figures.
import { cpus, loadavg } from 'node:os'
import pMap from 'p-map'
import { call } from '../../src/index.ts'
import { startCluster } from './cluster.ts'
import { drill } from './drill.ts'
import { fleetOn, until } from './fleet.ts'

async function takeoverSeconds(cluster, signal) {
  const fleet = await fleetOn(cluster.freshUrl(), { steps: [call('hold_again', {})] })
  const workers = [await fleet.startWorker(), await fleet.startWorker()]
  await fleet.runtime.start('Hold')
  const { pid } = await until(() => fleet.effects()[0])
  const from = performance.now()
  workers.find((worker) => worker.pid === pid).signal(signal)
  await until(() => fleet.effects()[1])
  const seconds = (performance.now() - from) / 1000
  await fleet.close()
  return Number(seconds.toFixed(1))
}

async function turnsASecond(cluster, workers, modelMs) {
  const [runs, turns] = [modelMs > 0 ? 120 : 300, 10]
  const fleet = await fleetOn(cluster.freshUrl(), { steps: [] }, 'timed-agent.ts', { MODEL_MS: String(modelMs) })
  for (let count = 0; count < workers; count++) await fleet.startWorker()
  const converse = async () => {
    const settled = await (await fleet.runtime.start('Go')).settled()
    if (settled.status !== 'succeeded' || settled.turns !== turns) throw new Error(JSON.stringify(settled))
  }
  const from = performance.now()
  await pMap(Array(runs), converse, { concurrency: 60 })
  const seconds = (performance.now() - from) / 1000
  await fleet.close()
  return Math.round((runs * turns) / seconds)
}

const measures = {
  async faults(cluster) {
    const faults = ['kill', 'freeze', 'kill', 'restart', 'kill', 'freeze', 'kill', 'restart', 'kill', 'freeze']
    const report = await drill(cluster, { runs: 1000, faults })
    if (report.violations.length + report.rejectedRequests > 0) process.exitCode = 1
    console.log({ faults: faults.join(' '), ...report })
  },
  async takeover(cluster) {
    for (const signal of ['SIGKILL', 'SIGSTOP']) {
      console.log(signal, await pMap(Array(5), () => takeoverSeconds(cluster, signal), { concurrency: 1 }), 'seconds')
    }
  },
  async turns(cluster) {
    for (const modelMs of [0, 100]) {
      for (const workers of [1, 3]) {
        const rates = await pMap(Array(3), () => turnsASecond(cluster, workers, modelMs), { concurrency: 1 })
        console.log(`model ${modelMs} ms, ${workers} workers:`, rates, 'turns a second')
      }
    }
  },
}

const measure = measures[process.argv[2]]
if (!measure) throw new Error(`Name one of ${Object.keys(measures).join(', ')}.`)
const cluster = await startCluster()
await measure(cluster).finally(cluster.remove)
console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}, load ${loadavg()[0]}`)
