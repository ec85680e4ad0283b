%!shared A, V
%! pkg load image
%! rand('seed', 3);
%! A = uint8(255 * rand(9, 11, 3));
%! V = rand(6, 7, 8);

%!test
%! B = ridge.window(A, 'median', 'Size', [3 5]);
%! for k = 1:3
%!   assert(B(:, :, k), medfilt2(A(:, :, k), [3 5], 'symmetric'));
%! end

%!test
%! cross = logical([0 1 0; 1 1 1; 0 1 0]);
%! mask = A(:, :, 1) > 99;
%! assert(ridge.window(mask, 'open', 'Footprint', cross), imopen(mask, cross));
%! assert(ridge.window(int64(2) ^ 60 + int64([1 5 3]), 'max', 'Size', 3), int64(2) ^ 60 + int64([5 5 5]));

%!test
%! assert(ridge.window(V, 'sum', 'Size', [3 3 5], 'Border', 'zero'), convn(V, ones(3, 3, 5), 'same'), 1e-12);
%! assert(ridge.window(V, 'mean', 'Size', 3, 'Dimensions', 3, 'Fill', 0), convn(V, ones(1, 1, 3) / 3, 'same'), 1e-12);
%! assert(class(ridge.window(A, 'std', 'Size', 3)), 'double');

%!assert(ridge.window([1 NaN 3], 'mean', 'Size', [1 3], 'OmitNaN', true), [1 2 3])
%!assert(ridge.window([4 1 3 2], 'percentile', 'Percentile', 100, 'Size', [1 3]), [4 4 3 3])

%!test
%! h = rand(3, 5, 3);
%! assert(ridge.imfilter(V, h, 'conv', 'full'), convn(V, h), 1e-12);

%!test
%! weights = exp(-(-4:4) .^ 2 / 2);
%! h = weights(:) .* reshape(weights, 1, 1, []) / sum(weights) ^ 2;
%! assert(ridge.gaussian(V, [1 0 1], 'Border', 'zero'), convn(V, h, 'same'), 1e-12);
%! assert(class(ridge.gaussian(A, 2)), 'uint8');

%!error <either Size or Footprint> ridge.window(A, 'min')
%!error <goes with Percentile> ridge.window(A, 'percentile', 'Size', 3)
%!error <ChannelAxis> ridge.gaussian(V, 1)
%!error <twice> ridge.window(V, 'min', 'Size', 3, 'Dimensions', [1 1])
%!error <whole numbers> ridge.window(A, 'min', 'Size', 2.5)
