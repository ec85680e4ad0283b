%!function map = by_definition(a, b, window, border, c1, c2)
%!  average = @(x) imfilter(x, window, border);
%!  [ma, mb] = deal(average(a), average(b));
%!  moment = @(x, y, mx, my) average(x .* y) - (2 - sum(window(:))) * mx .* my;
%!  map = (2 * ma .* mb + c1) .* (2 * moment(a, b, ma, mb) + c2) ...
%!        ./ ((ma .^ 2 + mb .^ 2 + c1) .* (moment(a, a, ma, ma) + moment(b, b, mb, mb) + c2));
%!endfunction

%!function map = by_default(a, b, range)
%!  map = by_definition(double(a), double(b), fspecial('gaussian', 11, 1.5), 'replicate', ...
%!                      (0.01 * range) ^ 2, (0.03 * range) ^ 2);
%!endfunction

%!shared ref, A
%! ref = rand(23, 31, 3);
%! A = 0.7 * ref + 0.3 * rand(size(ref));

%!test  # The defaults for each class.
%! for convert = {@double, @im2uint8, @im2uint16, @im2int16; 1, 255, 65535, 65535; 0, 0, 0, 32768}
%!   [a, b] = deal(convert{1}(A(:, :, 1)), convert{1}(ref(:, :, 1)));
%!   expected = by_default(double(a) + convert{3}, double(b) + convert{3}, convert{2});
%!   [score, map] = ridge.ssim(a, b);
%!   assert(map, expected, 1e-11);
%!   assert(score, mean(expected(:)), 1e-12);
%!   assert({class(score), class(map)}, {'double', 'double'});
%! end
%! [score, map] = ridge.ssim(single(A(:, :, 1)), single(ref(:, :, 1)));
%! assert({class(score), class(map)}, {'single', 'single'});
%! assert(double(map), by_default(A(:, :, 1), ref(:, :, 1), 1), 1e-5);

%!test  # MATLAB's options, in any case and shortened.
%! [a, b] = deal(A(:, :, 1), ref(:, :, 1));
%! [~, map] = ridge.ssim(a, b, 'radius', 0.8, 'Regular', [0.1 0.2 0.1], 'Exponents', [1 1 1]);
%! assert(map, by_definition(a, b, fspecial('gaussian', 7, 0.8), 'replicate', 0.1, 0.2), 1e-12);
%! assert(ridge.ssim(255 * a, 255 * b, 'DynamicRange', 255), ridge.ssim(a, b), 1e-12);

%!test  # A DataFormat gives a score for each channel and image, in any order of dimensions.
%! expected = cat(4, by_default(A, ref, 1), ones(size(A)));
%! for order = perms(1:4).'
%!   batch = @(first) permute(cat(4, first, ref), order);
%!   [scores, map] = ridge.ssim(batch(A), batch(ref), 'DataFormat', 'SSCB'(order));
%!   assert(map, permute(expected, order), 1e-11);
%!   assert(scores, permute(mean(mean(expected)), order), 1e-12);
%! end
%! assert(ridge.ssim(A, ref, 'DataFormat', 'SSB'), mean(mean(expected(:, :, :, 1))), 1e-12);

%!warning id=ridge:planes
%! assert(ridge.ssim(A, ref), mean(by_default(A, ref, 1)(:)), 1e-12);

%!test  # The command's options.
%! expected = by_default(A, ref, 1)(6:end - 5, 6:end - 5, :);
%! [score, map] = ridge.ssim(A, ref, 'Like', 'wang');
%! assert(map, expected, 1e-11);
%! assert(score, mean(expected(:)), 1e-12);
%! [~, map] = ridge.ssim(A, ref, 'Like', 'wang', 'Stride', 3, 'Precision', 'single');
%! assert(map, expected(1:3:end, 1:3:end, :), 1e-5);
%! assert(ridge.ssim(A, ref, 'Like', 'skimage'), ridge.ssim(A, ref, 'Like', 'torchmetrics', ...
%!        'Window', 'box:7', 'Border', 'valid', 'Covariance', 'sample'));

%!test  # ssimmap neither flips, transposes nor normalises an asymmetric window.
%! for total = [1 0.9]
%!   window = rand(3, 5) .* (1:5);
%!   window *= total / sum(window(:));
%!   assert(ridge.ssimmap(A, ref, window), by_definition(A, ref, window, 0, 0.01, 0.03), 1e-12);
%! end

%!test  # An even window's centre is at size / 2 + 1.
%! window = [1 2 3 4; 5 6 7 8] / 36;
%! expected = by_definition(A, ref, postpad(postpad(window, 3, 0, 1), 5, 0, 2), 0, 0.01, 0.03);
%! assert(ridge.ssimmap(A, ref, window), expected, 1e-12);

%!assert(ridge.ssimmap(ref, ref, ones(3) / 9), ones(size(ref)))

%!test  # Logicals and the other integers.
%! [a, b] = deal(round(100 * A(:, :, 1)), round(100 * ref(:, :, 1)));
%! score = @(a, b, range) mean(by_default(a, b, range)(:));
%! assert(ridge.ssim(a > 50, b > 50), score(a > 50, b > 50, 1), 1e-12);
%! assert(ridge.ssim(int8(a), int8(b)), score(a, b, 255), 1e-12);
%! for name = {'uint16', 'int32', 'uint32', 'int64', 'uint64'}
%!   assert(ridge.ssim(cast(a, name{1}), cast(b, name{1}), 'Dyn', 100), score(a, b, 100), 1e-12);
%! end
%! assert(ridge.ssim(uint16(a), uint16(b), 'Like', 'matlab'), score(a, b, 65535), 1e-12);
%! b(end) = 4096;
%! assert(ridge.ssim(uint16(a), uint16(b)), score(a, b, 65535), 1e-12);

%!test  # A stack, and a batch as torchmetrics takes it.
%! stack = @(x) permute(x, [3 1 2]);
%! [scores, map] = ridge.ssim(stack(A), stack(ref), 'ChannelAxis', 1);
%! assert(map, stack(by_default(A, ref, 1)), 1e-11);
%! assert(scores, mean(mean(map, 2), 3), 1e-12);
%! assert(ridge.ssimmap(stack(A), stack(ref), ones(2, 3) / 6, 'ChannelAxis', 1), ...
%!        stack(ridge.ssimmap(A, ref, ones(2, 3) / 6)), 1e-12);
%! batch = @(x) permute(x, [4 3 1 2]);
%! assert(ridge.ssim(batch(A), batch(ref), 'Like', 'torchmetrics'), ...
%!        ridge.ssim(A, ref, 'Like', 'torchmetrics'), 1e-12);

%!test  # A volume, under a window that differs along each dimension.
%! x = rand(7, 8, 9, 2);
%! y = x + 0.2 * rand(size(x));
%! window = reshape(kron([1 2 3 4], kron([1 3 1], [1 2])), 2, 3, 4) / 150;
%! blur = @(v) convn(v, window(end:-1:1, end:-1:1, end:-1:1), 'valid');
%! mx = blur(x);
%! my = blur(y);
%! expected = (2 * mx .* my + 1e-4) .* (2 * (blur(x .* y) - mx .* my) + 9e-4) ./ ...
%!     ((mx .^ 2 + my .^ 2 + 1e-4) .* (blur(x .^ 2 + y .^ 2) - mx .^ 2 - my .^ 2 + 9e-4));
%! [scores, map] = ridge.ssim(x, y, 'DataFormat', 'SSSC', 'Window', window, 'Border', 'valid');
%! assert(map, expected, 1e-11);
%! assert(scores, mean(mean(mean(expected))), 1e-12);

%!test  # Gradients against finite differences.
%! x = rand(24, 25, 3);
%! y = x + 0.2 * rand(size(x));
%! dx = 1e-6 * randn(size(x));
%! dy = 1e-6 * randn(size(x));
%! for options = {{'Like', 'wang'}, {'DataFormat', 'SSC', 'ScaleWeights', [0.4 0.6]}, {'DataFormat', 'SSS'}}
%!   f = @(step) ridge.ssim(x + step * dx, y + step * dy, options{1}{:});
%!   [score, gx, gy] = ridge.ssimgrad(x, y, options{1}{:});
%!   assert(score, f(0), 1e-13);
%!   assert(gx(:)' * dx(:) + gy(:)' * dy(:), sum(f(1) - f(-1)) / 2, -1e-5);
%! end
%! weights = rand(size(x));
%! f = @(step) weights(:)' * nthargout(2, @ridge.ssim, x + step * dx, y, 'DataFormat', 'SSC')(:);
%! [~, gx] = ridge.ssimgrad(x, y, 'DataFormat', 'SSC', 'Weights', weights);
%! assert(gx(:)' * dx(:), (f(1) - f(-1)) / 2, -1e-5);
%! assert(class(nthargout(2, @ridge.ssimgrad, single(x), single(y), 'Like', 'wang')), 'single');
