# Untouched upstream builds, with requirements by number. tests/test_real_builds.py holds it to docs/real-builds.md.
4cc3da8:
  passed: [1, 5, 6, 11, 12, 13, 14, 17, 18, 21, 22, 23, 24, 25, 26, 29, 30, 31, 32, 34, 35]
  failed: [2, 3, 7, 8, 9, 10, 16, 19, 20, 27, 28, 33, 36, 37, 38, 39, 40, 41, 42, 43]
  blocked: [4, 15]
a9cb129:
  passed: [1, 5, 6, 10, 11, 12]
  failed: [2, 3, 7, 8, 9]
  blocked: [4]
