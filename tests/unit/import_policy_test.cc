#include "supervisor/services/grants/import_policy.h"

#include <gmock/gmock.h>

namespace bulkhead {
namespace {

using ::testing::HasSubstr;

ImportPolicy policyFor(std::vector<std::filesystem::path> folders) {
  return {.tabScript = "/srv/app/main.js",
          .script = "/srv/app/main.js",
          .folders = std::move(folders),
          .tabScripts = std::make_shared<std::unordered_set<std::string>>(
              std::unordered_set<std::string>{"/srv/app/main.js", "/srv/app/rival.js"})};
}

TEST(ImportPolicy, TheScriptAndThePackagesAboveItNeedNoFolder) {
  const ImportPolicy policy = policyFor({});
  for (const char* file : {"/srv/app/main.js", "/srv/app/node_modules/a/data.json", "/node_modules/.pnpm/a/a.js"}) {
    EXPECT_EQ(policy.refusalOf(file), "") << file;
  }
  for (const char* file : {"/srv/app/a.js", "/srv/other/node_modules/a.js", "/srv/app/node_modules_old/a.js"}) {
    EXPECT_THAT(policy.refusalOf(file), HasSubstr("--imports")) << file;
  }
}

TEST(ImportPolicy, AFolderGrantsOnlyTheCodeBelowIt) {
  const ImportPolicy policy = policyFor({"/srv/app"});
  for (const char* name : {"a.js", "a.mjs", "a.cjs", "a.ts", "a.mts", "a.cts", "deep/er/a.wasm"}) {
    EXPECT_EQ(policy.refusalOf(std::string("/srv/app/") + name), "") << name;
  }
  EXPECT_THAT(policy.refusalOf("/srv/app2/a.js"), HasSubstr("outside"));
  EXPECT_THAT(policy.refusalOf("/srv/a.js"), HasSubstr("outside"));
  EXPECT_THAT(policy.refusalOf("/srv/app/keys.json"), HasSubstr("only .js"));
  EXPECT_THAT(policy.refusalOf("/srv/app/.a.js"), HasSubstr("dot"));
  EXPECT_THAT(policy.refusalOf("/srv/app/.git/a.js"), HasSubstr("dot"));
  EXPECT_THAT(policy.refusalOf("/srv/app/rival.js"), HasSubstr("another tab"));
}

TEST(ImportPolicy, AFolderGrantsThePackagesInIt) {
  const ImportPolicy policy = policyFor({"/srv/app", "/lib", "/store/node_modules"});
  for (const char* file : {"/lib/node_modules/a/data.json", "/store/node_modules/.pnpm/a/a.js"}) {
    EXPECT_EQ(policy.refusalOf(file), "") << file;
  }
  EXPECT_THAT(policy.refusalOf("/lib/.old/node_modules/a/a.js"), HasSubstr("dot"));
  EXPECT_EQ(policy.refusalOf("/lib/package.json", Route::kPackageLink), "");
  EXPECT_NE(policy.refusalOf("/lib/package.json"), "");
  for (const char* file : {"/lib/keys.json", "/lib/.old/package.json", "/srv/app/package.json", "/opt/package.json"}) {
    EXPECT_NE(policy.refusalOf(file, Route::kPackageLink), "") << file;
  }
}

TEST(ImportPolicy, AHiddenFolderOrTheRootCanBeNamed) {
  EXPECT_EQ(policyFor({"/srv/app", "/srv/app/.cache"}).refusalOf("/srv/app/.cache/a.js"), "");
  EXPECT_EQ(policyFor({"/"}).refusalOf("/opt/a.js"), "");
}

TEST(ImportPolicy, AFolderWhereUnrelatedFilesGatherIsNoDefault) {
  for (const char* script : {"/a.js", "/tmp/a.js", "/root/a.js", "/home/someone/a.js"}) {
    EXPECT_TRUE(defaultImportFolders(script).empty()) << script;
  }
  EXPECT_THAT(defaultImportFolders("/usr/a.js"), ::testing::ElementsAre("/usr"));
}

}  // namespace
}  // namespace bulkhead
