// npm install && node detect.js 127.0.0.1:50051 upload.mp4
const fs = require("node:fs");
const path = require("node:path");
const { pipeline } = require("node:stream/promises");
const grpc = require("@grpc/grpc-js");
const loader = require("@grpc/proto-loader");

const [address, file] = process.argv.slice(2);
const contracts = loader.loadSync("framefuse_api/v1/gateway.proto", {
  includeDirs: [path.join(__dirname, "../../protos")],
  enums: String,
  defaults: true,
});
const { GatewayService } = grpc.loadPackageDefinition(contracts).framefuse_api.v1;

const metadata = new grpc.Metadata();
if (process.env.FRAMEFUSE_TOKEN) metadata.set("authorization", `Bearer ${process.env.FRAMEFUSE_TOKEN}`);
const call = new GatewayService(address, grpc.credentials.createInsecure()).streamDetect(metadata);

function fail(error) {
  console.error(error.message);
  process.exit(1);
}

async function* requests() {
  yield { start: {} };
  for await (const chunk of fs.createReadStream(file)) yield { chunk };
}

call.on("error", fail);
call.on("data", ({ copy, outcome }) => {
  if (copy) console.log(`${copy.reference} at ${copy.queryStart.toFixed(1)} s`);
  if (outcome) console.log(outcome.verdict);
});
pipeline(requests, call).catch(fail);
