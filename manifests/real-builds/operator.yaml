# Untouched upstream builds, with requirements by number. tests/test_real_builds.py holds it to docs/real-builds.md.
060ab4d:
  passed: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16, 24, 26, 27, 32, 33]
  failed: [22, 23]
2d0d7f7f7:
  passed: [1, 2, 3, 4, 6, 7, 8, 10, 11, 13, 14, 16, 22, 23, 26, 27, 30, 32, 33]
06cda8e8:
  passed: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16, 22, 24, 26, 27, 32, 33]
  failed: [23]
4f13b9a:
  failed: [9, 13, 15]
f2ab5cec:
  passed: [22, 24]
  failed: [23]
f1c547e2:
  failed: [22, 23, 24]
5c78a242:
  failed: [22]
7430c87:
  failed: [11, 12]
