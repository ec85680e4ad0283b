%!test  # Every border and both directions, with even and odd filters.
%! for border = {0, 0.7, 'replicate', 'symmetric', 'circular'}
%!   for direction = {'corr', 'conv'}
%!     for trial = 1:6
%!       A = rand([randi([6 14], 1, 2), 1 + 2 * mod(trial, 2)]);
%!       h = randn(randi(6, 1, 2));
%!       words = [border, direction];
%!       assert(ridge.imfilter(A, h, words{:}), imfilter(A, h, words{:}), 1e-13);
%!     end
%!   end
%! end

## The image package's 'full' is a pixel short for even filters, and runs into zeros.
%!test  # 'full' extends the border as far as the filter reaches.
%! A = rand(9, 7);
%! h = randn(4, 3);
%! for border = {0, 2, 'replicate', 'symmetric', 'circular'}
%!   padded = padarray(A, size(h) - 1, border{1});
%!   assert(ridge.imfilter(A, h, 'full', border{1}), filter2(h, padded, 'valid'), 1e-13);
%!   assert(ridge.imfilter(A, h, border{1}, 'conv', 'full'), conv2(padded, h, 'valid'), 1e-13);
%! end

%!test  # Integers keep their class, round away from zero and saturate.
%! for name = {'uint8', 'int8', 'uint16', 'int16', 'uint32', 'int32', 'uint64', 'int64', 'single'}
%!   A = cast(randi([-120 250], 11, 13), name{1});
%!   h = [0.5 -1 2.5; 0.25 0 -0.75];
%!   assert(ridge.imfilter(A, h, 'replicate'), cast(imfilter(double(A), h, 'replicate'), name{1}));
%! end
%! A = uint8(randi(255, 12, 10, 3));
%! assert(ridge.imfilter(A, [1 2 1; 2 4 2] / 8), imfilter(A, [1 2 1; 2 4 2] / 8));
%! assert(ridge.imfilter(int16([1 5 -5]), 0.5), int16([1 3 -3]));

%!assert(ridge.imfilter(logical([1 0 0 1 1]), [0.3 0.3 0.3]), logical([0 0 0 1 1]))
%!assert(ridge.imfilter(uint8([10 20]), [0.25 0 0], 1000), uint8([64 3]))
%!assert(ridge.imfilter([1 2 3], [1 0 0], 'mirror'), [2 1 2])
%!assert(ridge.imfilter([1 2 3], [1 0 0], 9, 'REP'), [1 1 2])

%!test  # Any number of dimensions.
%! A = rand(6, 5, 2, 1, 3);
%! h = rand(2, 3);
%! B = ridge.imfilter(A, h);
%! assert(size(B), size(A));
%! assert(B(:, :, 2, 1, 3), imfilter(A(:, :, 2, 1, 3), h), 1e-13);

%!assert(ridge.imfilter(zeros(0, 4, 'uint8'), ones(3)), zeros(0, 4, 'uint8'))
%!assert(ridge.imfilter(true(2), []), false(2))

%!test  # Planes in any dimensions.
%! A = rand(7, 8, 5, 6);
%! h = rand(2, 3);
%! expected = convn(A, h);
%! filtered = @(A, varargin) ridge.imfilter(A, h, 'full', varargin{:}, 'conv');
%! for order = perms(1:4).'
%!   if find(order == 1) < find(order == 2)
%!     assert(filtered(permute(A, order), 'DataFormat', 'SSCB'(order)), permute(expected, order), 1e-13);
%!   end
%! end
%! assert(filtered(A, 'ChannelAxis', 3), expected, 1e-13);
%! assert(filtered(permute(A, [4 3 1 2]), 'ChannelAxis', 2), permute(expected, [4 3 1 2]), 1e-13);
%! for order = {[3 1 2], [1 3 2], [1 2 3]}
%!   stack = @(A) permute(A(:, :, :, 1), order{1});
%!   assert(filtered(stack(A), 'channel', find(order{1} == 3)), stack(expected), 1e-13);
%! end

%!assert(ridge.imfilter(int64(2) ^ 60, 2 ^ -20), int64(2) ^ 40)
