#include "fuzz.hpp"
#include "io/model/codec.hpp"
#include "io/model/job_model.hpp"

namespace rasmine::fuzz {
namespace {

// A payload is tried without its checksum too, which would otherwise stop every change to it.
void read(std::string_view bytes) {
  const bool has_header = bytes.starts_with("rasmine-model");
  const jobs::JobModel model = has_header ? io::read_job_model(as_file(bytes))
                                          : io::decode_model<io::StoredJobModel, jobs::JobModel>(
                                                bytes, io::StoredJobModel::kVersion, "fuzz");
  jobs::Job job;
  job.user = "ada";
  job.submit = std::min(model.history.until, 100 * 365 * kDay);
  jobs::JobPredictor predictor(model);
  predictor.predict(job);
  predictor.predict_limit(job, jobs::FailureKind::kTimeout);
  predictor.advise(job, 1);
}

}  // namespace
}  // namespace rasmine::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return rasmine::fuzz::run(data, size, rasmine::fuzz::read);
}
