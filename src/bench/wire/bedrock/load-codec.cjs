// AWS's codec takes as long to load as all the rest of the mock, so it is loaded by the first stream. In an ES module that
// would need `import.meta`, which Jest cannot run as CommonJS. So this file is copied into the build as it is.
module.exports = () => require('@smithy/eventstream-codec')
