## Stencils, time steps and reductions along axes in ridge.evaluate.

%!test  # The first offset goes down the rows.
%! u = magic(5)(:, 1:4);
%! assert(ridge.evaluate('u[1,-2]', 'u', u, 'Border', 'wrap'), circshift(u, [-1 2]));

%!test  # The borders are those of imfilter.
%! u = randi(99, 7, 9);
%! kernel = zeros(5);
%! kernel([2 24]) = 1;
%! for names = {'replicate', 'symmetric', 'wrap'; 'replicate', 'symmetric', 'circular'}
%!     assert(ridge.evaluate('u[-1,-2] + u[1,2]', 'u', u, 'border', names{1}), ...
%!            imfilter(u, kernel, names{2}));
%! end
%! assert(ridge.evaluate('u[-1,-2] + u[1,2]', 'u', u, 'Fill', 7), imfilter(u, kernel, 7));
%! assert(ridge.evaluate('u[-1,-2] + u[1,2]', 'u', u), imfilter(u, kernel));
%! assert(ridge.evaluate('u[0,2]', 'u', 1:4, 'Border', 'mirror'), [3 4 3 2]);

%!test  # Steps, with fixed edges.
%! start = u = single(rand(20, 30));
%! for step = 1:11
%!     u(2:end - 1, 2:end) = (u(1:end - 2, 2:end) + u(3:end, 1:end - 1)) * 0.5;
%! end
%! assert(ridge.evaluate('(u[-1,0] + u[1,-1]) .* k', struct('u', start, 'k', 0.5), ...
%!                       'Border', 'keep', 'Update', 'u', 'Steps', 11), u);

%!test  # Several results, and numbers that are updated.
%! [a, b] = ridge.evaluate('(b, a + b)', 'a', 0, 'b', 1, 'Update', {'a', 'b'}, 'Steps', 10);
%! assert([a b], [55 89]);
%! [twice, is_large] = ridge.evaluate('t = 2*x; (t, t > 2)', 'x', 1:2);
%! assert(twice, [2 4]);
%! assert(is_large, [false true]);

%!test  # Axes count from 0.
%! x = randi(99, 4, 5, 3);
%! [down, across, first] = ridge.evaluate(['(sum(x, axis=0, keepdims=true), ' ...
%!                                         'max(x, axis=(1, 2)), argmin(x, axis=2))'], 'x', x);
%! [~, expected] = min(x, [], 3);
%! assert(down, sum(x, 1));
%! assert(across, max(x(:, :), [], 2));
%! assert(first, int64(expected - 1));

%!assert(ridge.evaluate('x * steps', 'x', 1:2, 'steps', 3), [3 6])
%!assert(ridge.evaluate('x[0,n]', 'x', 1:3, 'n', 1), [2 3 0])
%!assert(ridge.evaluate('sum(x, axis=0)', 'x', 5), 5)
%!assert(ridge.evaluate('x[0,1]', 'x', 5), 0)
