%!test  # A product, and the transpose's.
%! A = randn(37, 53);
%! [x, y] = deal(randn(53, 1), randn(1, 37));
%! assert(ridge.matvec(A, x), A * x, 1e-13);
%! assert(ridge.matvec(A, y, 'Transpose', true), A.' * y.', 1e-13);

%!assert(ridge.matvec(int32([2e9 2e9 1]), int32([2e9 2e9 1])), int64(8e18) + 1)
%!assert(ridge.matvec(int8([1 2; 3 4]), uint8([1 1]), 'Type', 'int32'), int32([3; 7]))
%!assert(ridge.matvec(int8([1 2; 3 4]), [0.5 1]), [2.5; 5.5])
%!assert(ridge.matvec([1 2; 3 4], single([1 1])), single([3; 7]))
%!assert(ridge.matvec(true(2), true(2, 1)), [2; 2])
%!assert(ridge.matvec(zeros(2, 0), zeros(0, 1)), [0; 0])

%!test  # An expression in either spelling, with pairs or a struct.
%! [a, b] = deal(rand(19, 7, 3), rand(19, 7, 3));
%! assert(ridge.evaluate('sqrt(a*a + b*b)', 'a', a, 'b', b), sqrt(a .* a + b .* b));
%! assert(ridge.evaluate('a.^2 ./ b + 2.*a', struct('a', a, 'b', b)), a .* a ./ b + 2 * a);

%!test  # Sizes expand from the first dimension, and what is not used does not count.
%! [a, b, c] = deal(rand(4, 1), rand(1, 3), rand(4, 1, 2));
%! assert(ridge.evaluate('a + b + c', 'a', a, 'b', b, 'c', c), a + b + c);
%! assert(ridge.evaluate('a + b', struct('a', a, 'b', b, 'c', rand(5, 5, 5), 'd', 'x')), a + b);

%!assert(ridge.evaluate('a * k', 'a', single([1 2]), 'k', 2.5), single([2.5 5]))
%!assert(ridge.evaluate('a ~= 2 & keep', 'a', 1:3, 'keep', [false true true]), [false false true])
%!assert(ridge.evaluate('a + a', 'a', uint8([200 1])), int64([400 2]))
%!assert(ridge.evaluate('sum(a * a)', 'a', magic(3)), 285)
%!assert(ridge.evaluate('k + 1', 'k', 2), 3)
%!assert(ridge.evaluate('a + 1', 'a', zeros(0, 3)), zeros(0, 3))
%!assert(ridge.evaluate('sum(a) * k', 'a', 1:3, 'k', 2), 12)
