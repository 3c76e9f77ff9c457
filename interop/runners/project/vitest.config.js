export default { test: { include: ['under-vitest.js', 'abandoned.js'] } }
