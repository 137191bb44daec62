#include <gtest/gtest.h>

#include "io/files/file.hpp"
#include "io/model/codec.hpp"
#include "io/model/job_model.hpp"
#include "io/model/ras_model.hpp"
#include "kernels/base/error.hpp"
#include "support/scratch_folder.hpp"

namespace rasmine::io {
namespace {

using testing::ScratchFolder;

constexpr const char* kReleasedRasModel = RASMINE_FIXTURES "/ras-model-v1/ras.model";
constexpr const char* kReleasedJobModel = RASMINE_FIXTURES "/jobs-v1/jobs.model";

std::string payload_of(const char* path) {
  const std::string bytes = read_file(path);
  return bytes.substr(bytes.find('\n') + 1);
}

template <class Stored, class Model>
std::string as_format(std::uint32_t version, const Model& model) {
  Stored stored;
  codec::store(stored, model);
  codec::PayloadWriter writer{version, std::string(codec::kPreamble)};
  codec::transfer(writer, stored);
  return writer.out;
}

TEST(ModelFile, NoticesEveryChangedByte) {
  const ScratchFolder folder;
  write_model_file(folder.path("model"), {"ras", 1, 7, "the payload"});
  const std::string bytes = read_file(folder.path("model"));
  EXPECT_EQ(read_model_file(folder.path("model"), "ras", 1).payload, "the payload");
  EXPECT_THROW(read_model_file(folder.path("model"), "ras", 0), InputError);
  EXPECT_THROW(check_model_replaceable(folder.path("model"), "ras", 8, false), InputError);
  EXPECT_NO_THROW(check_model_replaceable(folder.path("model"), "ras", 7, false));
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string changed = bytes;
    changed[i] ^= 1;
    EXPECT_THROW(read_model_file(folder.write("changed", changed), "ras", 1), InputError) << i;
    EXPECT_THROW(read_model_file(folder.write("cut", bytes.substr(0, i)), "ras", 1), InputError)
        << i;
  }
}

TEST(ModelSchema, WritesTheReleasedModelsByteForByte) {
  EXPECT_TRUE(as_format<StoredRasModel>(1, read_ras_model(kReleasedRasModel)) ==
              payload_of(kReleasedRasModel));
  EXPECT_TRUE(as_format<StoredJobModel>(1, read_job_model(kReleasedJobModel)) ==
              payload_of(kReleasedJobModel));
  const char* ras_2 = RASMINE_FIXTURES "/ras-model-v2/ras.model";
  EXPECT_TRUE(as_format<StoredRasModel>(2, read_ras_model(ras_2)) == payload_of(ras_2));
  const char* jobs_2 = RASMINE_FIXTURES "/jobs-model-v2/jobs.model";
  EXPECT_TRUE(encode_model<StoredJobModel>(read_job_model(jobs_2)) == payload_of(jobs_2));
}

TEST(ModelSchema, RefusesAPayloadThatIsCutShort) {
  const std::string whole = payload_of(kReleasedRasModel);
  for (std::size_t size = 0; size < whole.size(); size += 1 + size / 20) {
    std::string_view cut(whole.data(), size);
    EXPECT_THROW(decode_ras_model(cut, 1, "model"), InputError) << size;
  }
}

TEST(ModelSchema, ReadsWhatAnotherVersionOfBoostWrote) {
  std::string other = payload_of(kReleasedRasModel);
  other[codec::kWriterAt] = 20;
  std::string_view payload = other;
  EXPECT_TRUE(as_format<StoredRasModel>(1, decode_ras_model(payload, 1, "model")) ==
              payload_of(kReleasedRasModel));
}

// A later format of the RAS model, with a field in the middle and one in a part.
constexpr std::uint32_t kNextFormat = kRasModelVersion + 1;
struct NextSettings : predict::Settings {
  double patience = 0;
};
struct NextModel : predict::Model {
  NextSettings settings;
  std::vector<std::string> sites;
};
struct NextStoredSettings : StoredSettings {
  Since<kNextFormat, double> patience{0.25};
  RASMINE_STORED(horizon, target, scope, patience, min_support, min_confidence, confidence,
                 max_body, max_bodies, rule_window, min_precision, max_warnings_per_day)
};
struct NextStoredModel : StoredRasModel {
  static constexpr std::uint32_t kVersion = kNextFormat;
  NextStoredSettings settings;
  Since<kNextFormat, std::vector<std::string>> sites{{"anywhere"}};
  RASMINE_STORED(sites, read_options_json, profiles, thresholds, hierarchy, settings, vocabulary,
                 fitted, predictor)
};

TEST(ModelSchema, TakesANewFieldAndStillReadsTheReleasedModel) {
  NextModel model = read_model<NextStoredModel, NextModel>(kReleasedRasModel);
  EXPECT_EQ(model.settings.patience, 0.25);
  EXPECT_EQ(model.sites, std::vector<std::string>{"anywhere"});
  EXPECT_TRUE(as_format<StoredRasModel>(1, model) == payload_of(kReleasedRasModel));

  model.settings.patience = 0.75;
  model.sites = {"north", "south"};
  const ScratchFolder folder;
  write_model_file(folder.path("model"),
                   {"ras", kNextFormat, 0, encode_model<NextStoredModel>(model)});
  const NextModel again = read_model<NextStoredModel, NextModel>(folder.path("model"));
  EXPECT_EQ(again.settings.patience, 0.75);
  EXPECT_EQ(again.sites, model.sites);
  EXPECT_TRUE(as_format<StoredRasModel>(1, again) == payload_of(kReleasedRasModel));
  EXPECT_THROW(read_ras_model(folder.path("model")), InputError);
}

struct Counter {
  std::uint64_t jobs = 0, timeouts = 0;
};
struct Counters {
  std::vector<Counter> records;
  bool is_valid() const { return true; }
};
struct StoredCounter {
  std::uint64_t jobs = 0;
  RASMINE_STORED(jobs)
};
struct NextStoredCounter : StoredCounter {
  Since<2, std::uint64_t> timeouts{9};
  RASMINE_STORED(timeouts, jobs)
};
template <class Record, std::uint32_t Version>
struct StoredCounters {
  static constexpr std::uint32_t kVersion = Version;
  Packed<Record> records;
  RASMINE_STORED(records)
};

TEST(ModelSchema, TakesANewFieldInPackedRecords) {
  using Next = StoredCounters<NextStoredCounter, 2>;
  const Counters counters{{{1, 2}, {3, 4}}};
  const auto last_of = [](std::string_view payload, std::uint32_t version) {
    const Counter last = decode_model<Next, Counters>(payload, version, "model").records.at(1);
    return std::to_string(last.jobs) + " " + std::to_string(last.timeouts);
  };
  EXPECT_EQ(last_of(encode_model<StoredCounters<StoredCounter, 1>>(counters), 1), "3 9");
  EXPECT_EQ(last_of(encode_model<Next>(counters), 2), "3 4");
}

}  // namespace
}  // namespace rasmine::io
