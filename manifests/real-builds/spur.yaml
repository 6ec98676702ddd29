# Untouched upstream builds, with requirements by number. tests/test_real_builds.py holds it to docs/real-builds.md.
4cc3da8:
  passed: [1, 5, 6, 11, 12]
  failed: [2, 3, 7, 8, 9, 10]
  blocked: [4]
a9cb129:
  passed: [1, 5, 6, 10, 11, 12]
  failed: [2, 3, 7, 8, 9]
  blocked: [4]
