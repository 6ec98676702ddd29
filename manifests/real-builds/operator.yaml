# Untouched upstream builds, with requirements by number. tests/test_real_builds.py holds it to docs/real-builds.md.
2d0d7f7f7:
  passed: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16]
4f13b9a:
  passed: [1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 16]
  failed: [9, 12, 13, 14, 15]
06cda8e8:
  passed: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16]
5c4007289:
  passed: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16]
ff64c9e:
  passed: [1, 2, 3, 4, 5, 6, 10, 13, 16]
  failed: [12]
